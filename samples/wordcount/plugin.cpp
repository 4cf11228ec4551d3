#include <millrace/plugin.h>

#include "wordcount.h"

MILLRACE_UNIT(Split, "split", "emits each word of the first field");
MILLRACE_UNIT(Count, "count", "counts the tuples of each key, and emits word and count at the end");
