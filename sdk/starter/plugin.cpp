#include <millrace/plugin.h>

#include "units.h"

MILLRACE_UNIT(Sentences, "sentences", "emits each of some sentences once");
MILLRACE_UNIT(Split, "split", "emits the words of the first field");
MILLRACE_UNIT(Count, "count", "counts the tuples of each key");
