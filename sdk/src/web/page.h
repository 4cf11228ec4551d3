#pragma once

#include "web/http.h"

// Each is one document, with its style and script within it.
namespace millrace::web {

HttpResponse dashboardPage(bool canOperate, bool isLocalRun);
/// With the status 401.
HttpResponse loginPage();

}  // namespace millrace::web
