/* Factors a matrix of the kind that panels.h describes on several threads, by domain decomposition.
 *
 * CHOLMOD works on one thread, and its ordering fills in ever more as meshes grow. So the graph is
 * dissected into subdomains and separators. CHOLMOD factors each subdomain with its interface, the
 * separator rows that it touches, ordered last. That also gives the subdomain's term of the
 * separators' Schur complement, which CHOLMOD factors at the end. Put end to end, these factors
 * make one exact factor of the whole matrix. */
#pragma once
#include "base/memory.h"
#include "base/status.h"
#include "sparse/dissection.h"
#include "sparse/panels.h"
#include "sparse/symmetric.h"

typedef struct ost_subdomains ost_subdomains;

/* Dissects the matrix and orders each subdomain. Reads the pattern alone, so another thread may be
 * writing the values. `*result` holds temporaries of `memory`,
 * so it is usable only until they are rewound. */
OST_MUST_USE ost_status ost_plan_subdomains(const ost_symmetric *matrix, ost_embedding embedding,
                                            ost_subdomains **result, ost_memory *memory,
                                            ost_error *error);

/* Factors a matrix whose entries lie just as the planned matrix's did. One plan serves any number
 * of matrices, one at a time. The factor is kept in `memory`, and does not need the plan. */
OST_MUST_USE ost_status ost_factor_subdomains(ost_subdomains *plan, const ost_symmetric *matrix,
                                              ost_panels *factor, ost_memory *memory,
                                              ost_error *error);
