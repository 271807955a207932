/* From bad ports and bad pairs of ports to one suspect for each likely cause. */
#pragma once

#include "analysis/model/ports.h"
#include "analysis/rules/rule.h"

struct port_fault {
    const struct port *port, *peer; /* the latter is NULL where the port itself is at fault */
    int symptom;                    /* the rule's own number; one cause gives one symptom */
    double size;                    /* and about one size */
    double ratio, excess, loss;     /* as a finding has them */
    bool critical;
    char what[200];     /* "loses 7% of echoes" */
    char evidence[200]; /* may be empty */
};

struct port_faults {
    struct port_fault *items;
    int count;
};

struct port_fault *port_fault_add(struct port_faults *faults, const struct port *port,
                                  const struct port *peer);
/* Frees them. No pair may hold a port that is itself among the faults. */
void port_faults_report(struct inquiry *inquiry, const struct channel *channel,
                        struct port_faults *faults, int windows_to_start);

#define ADVICE_FOR_A_FABRIC "check the spine switches and the links between switches"
