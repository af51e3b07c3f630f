#include "base/retry.h"

#define FIRST_PAUSE (200 * MILLISECOND)
#define LONGEST_PAUSE (16 * SECOND)

Retry retry_within(int64_t budget)
{
    return (Retry){.deadline = uptime() + budget, .pause = FIRST_PAUSE};
}

bool retry_pause(Retry *retry, int64_t at_least, Stop *stop)
{
    int64_t jittered = (int64_t)((double)retry->pause * g_random_double_range(0.5, 1));
    int64_t pause = MAX(jittered, at_least);
    retry->pause = MIN(2 * retry->pause, LONGEST_PAUSE);
    /* The second look at the clock is for a process that was frozen meanwhile. */
    return uptime() + pause < retry->deadline && stop_sleep(stop, pause, NULL) &&
           uptime() < retry->deadline;
}
