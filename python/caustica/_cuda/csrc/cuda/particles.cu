/* `trace_photons`. */
#include "cuda/thread.cuh"
#include "stages/particles.h"

PATH_KERNEL release_all(Team *ledger, Release release) {
    BEGIN_WAVE(ledger);
    if (thread_number() < release.count && !team_stopped(ledger))
        trace_particles(&wave, &release, thread_number());
}
