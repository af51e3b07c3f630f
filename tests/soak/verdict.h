/* Compares each table of a settled fleet with the source, and prints the figures. */
#pragma once
#include "tests/soak/fleet.h"

/* Whether no row is lost, changed, foreign or repeated. Unless `readable`, Stado may have repeated
 * the pages that were in doubt. */
bool tables_are_whole(Fleet *fleet, bool readable);
