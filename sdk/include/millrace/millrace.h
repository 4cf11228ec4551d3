#pragma once

#include <millrace/command_line.h>
#include <millrace/config.h>
#include <millrace/error.h>
#include <millrace/fields_declarer.h>
#include <millrace/file_input.h>
#include <millrace/file_output.h>
#include <millrace/grouping.h>
#include <millrace/keyed_state.h>
#include <millrace/limits.h>

#include <millrace/metrics.h>
#include <millrace/option_declarer.h>
#include <millrace/outage.h>
#include <millrace/state_declarer.h>
#include <millrace/stream.h>
#include <millrace/stream_channel.h>
#include <millrace/task_context.h>
#include <millrace/topology_builder.h>
#include <millrace/topology_submitter.h>
#include <millrace/transactional_output.h>
#include <millrace/tuple.h>
#include <millrace/unit.h>
#include <millrace/unit_definition.h>
#include <millrace/value.h>
#include <millrace/words.h>
