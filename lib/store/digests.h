/* A stream's digests as a whole. */
#pragma once
#include "store/checkpoint.h"

/* Forgets them all. Fenced by the run, and safe to repeat. */
MUST_CHECK bool stream_forget_digests(Stream *stream, GError **error);
