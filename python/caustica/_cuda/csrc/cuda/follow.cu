/* `trace`. */
#include "cuda/thread.cuh"
#include "stages/follow.h"

PATH_KERNEL follow_all(Team *ledger, Follow follow) {
    BEGIN_WAVE(ledger);
    if (thread_number() < follow.count && !team_stopped(ledger))
        follow_rays(&wave, &follow, thread_number());
}
