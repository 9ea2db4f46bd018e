/* The dual of a quadratic programme with a few bounds: the forces f >= 0 that minimise
 *
 *     f' G f / 2 + f' gaps
 *
 * where G, positive definite, says how far a unit force at one contact opens the gap at another.
 * Afterwards no gap is negative, and a contact with a force has none. The method is the active set
 * of Lawson and Hanson (1974), and goes on from the last solution when contacts are added. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { OST_MOST_CONTACTS = 768 };

/* Start it at zero. It is large, and only the rows in use are touched. */
typedef struct {
    int32_t count;
    int32_t tags[OST_MOST_CONTACTS];  /* The caller's own. */
    double gaps[OST_MOST_CONTACTS];   /* With no force anywhere. */
    double forces[OST_MOST_CONTACTS]; /* 0 for a contact that is being added. */
    double compliance[OST_MOST_CONTACTS][OST_MOST_CONTACTS]; /* G: its lower triangle. */

    /* The contacts that press, and the rows of their Cholesky factor that are up to date. */
    int32_t pressing[OST_MOST_CONTACTS], pressing_count, factored;
    double factor[OST_MOST_CONTACTS][OST_MOST_CONTACTS];
} ost_contacts;

/* Finds the forces, with no gap below -`tolerance`, and then drops the contacts that have none. */
void ost_settle_contacts(ost_contacts *contacts, double tolerance);
