#include <millrace/plugin.h>
#include <millrace/rpc.h>

namespace millrace {

MILLRACE_UNIT(RequestInput, "request-input", "emits each call to a function as request and arguments", "");
MILLRACE_UNIT(ReplyOutput, "reply-output", "answers the call in the field request with the field result");

}  // namespace millrace
