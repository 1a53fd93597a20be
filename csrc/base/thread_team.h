/* The threads of one call into the core. They last for that call, so nothing is left running, and
 * a forked child has no pool to mend. */
#pragma once

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

#define MAX_THREADS 1024

/* Called on the caller's thread about twenty times a second, with the share of the current loop
 * that is done. Returns false to cancel. */
typedef bool (*Poll)(void *context, double done);

typedef void (*Task)(void *context, int64_t item, int thread);

typedef struct ThreadTeam {
    int threads;
    Poll poll;
    void *poll_context;
    pthread_t caller;
    fenv_t caller_mode; /* polls run in it */
    double next_poll;
    _Atomic int status;
    _Atomic int64_t next_item;
    int64_t items;

    /* The lock guards the rest. */
    pthread_mutex_t lock;
    pthread_cond_t has_work, is_idle;
    Task task; /* NULL between loops */
    void *context;
    bool is_ending;
    unsigned started; /* helpers */
    int numbered, busy;
    pthread_t helpers[MAX_THREADS];
} ThreadTeam;

/* Seconds on a monotonic clock. */
double now(void);

/* Between these two, the calling thread and the team's round to nearest, trap nothing and flush
 * denormals, whatever the caller's floating-point mode. `poll` may be NULL. */
void team_begin(ThreadTeam *team, int threads, Poll poll, void *poll_context);
void team_end(ThreadTeam *team);

/* Runs task(context, item, thread) for every item in [0, items), in any order, until the team
 * stops. */
Status team_run(ThreadTeam *team, int64_t items, Task task, void *context);

/* Whether to give up. A long task asks often; this is also what polls. */
bool team_stopped(ThreadTeam *team);

/* Stops the team; the first reason given stands. */
void team_fail(ThreadTeam *team, Status reason);
