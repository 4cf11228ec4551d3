#pragma once

#include "web/api.h"

// What each route of the API does.
namespace millrace::web {

HttpResponse checkHealth(const Exchange& exchange);
HttpResponse showMetrics(const Exchange& exchange);
HttpResponse showOpenApi(const Exchange& exchange);
HttpResponse listSlaves(const Exchange& exchange);
HttpResponse drainSlave(const Exchange& exchange);
HttpResponse listTopologies(const Exchange& exchange);
HttpResponse showTopology(const Exchange& exchange);
HttpResponse showLogs(const Exchange& exchange);
HttpResponse showLate(const Exchange& exchange);
HttpResponse tapUnit(const Exchange& exchange);
HttpResponse pauseOrResume(const Exchange& exchange);
HttpResponse killOrStop(const Exchange& exchange);
HttpResponse changeTasks(const Exchange& exchange);
HttpResponse submitOrUpgrade(const Exchange& exchange);
HttpResponse showSavepoint(const Exchange& exchange);
HttpResponse useCache(const Exchange& exchange);
HttpResponse callFunction(const Exchange& exchange);

}  // namespace millrace::web
