/* How the core reports failure: a status to branch on, and a sentence for the user. */
#pragma once

#if defined(__GNUC__)
#define OST_MUST_USE __attribute__((warn_unused_result))
#define OST_FORMAT(text, first) __attribute__((format(printf, text, first)))
#else
#define OST_MUST_USE
#define OST_FORMAT(text, first)
#endif

typedef enum {
    OST_OK,
    OST_BAD_INPUT,
    OST_NO_MEMORY,
    OST_CANCELLED,
    OST_FAILED,   /* The input was legal, but a solver or the system failed. */
    OST_SINGULAR, /* A matrix could not be factored; the caller may regularise it. */
} ost_status;

typedef struct {
    char message[320];
} ost_error;

/* Formats the error's message as printf does, truncated to fit. */
OST_FORMAT(2, 3) void ost_describe(ost_error *error, const char *format, ...);

/* Each of these macros writes the error's message, and yields the status to return. */
#define OST_REJECT(error, ...) (ost_describe(error, __VA_ARGS__), OST_BAD_INPUT)
#define OST_FAIL(error, ...) (ost_describe(error, __VA_ARGS__), OST_FAILED)
#define OST_FAIL_SINGULAR(error, ...) (ost_describe(error, __VA_ARGS__), OST_SINGULAR)

/* Passes a failure on to the caller. Memory belongs to an ost_memory, so nothing leaks. */
#define OST_TRY(call)                                                                              \
    do {                                                                                           \
        ost_status tried = (call);                                                                 \
        if (tried != OST_OK)                                                                       \
            return tried;                                                                          \
    } while (0)
