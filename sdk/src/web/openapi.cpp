#include <boost/algorithm/string/case_conv.hpp>

#include "client/render_json.h"
#include "web/assets.h"
#include "web/handlers.h"

namespace millrace::web {
namespace {

Json contentOf(std::string_view form) {
  if (form.find('/') != std::string_view::npos) return {{form, Json::object()}};
  Json schema{{"$ref", "#/components/schemas/" + std::string(form.substr(0, form.find('[')))}};
  if (form.ends_with("[]")) schema = {{"type", "array"}, {"items", schema}};
  return {{"application/json", {{"schema", schema}}}};
}

Json describeRoute(const Route& route) {
  Json parameters = Json::array();
  for (std::size_t open = route.path.find('{'); open != std::string_view::npos; open = route.path.find('{', open + 1)) {
    parameters.push_back({{"name", route.path.substr(open + 1, route.path.find('}', open) - open - 1)},
                          {"in", "path"},
                          {"required", true},
                          {"schema", {{"type", "string"}}}});
  }
  for (const auto& [name, type, help] : route.query)
    parameters.push_back({{"name", name}, {"in", "query"}, {"description", help}, {"schema", {{"type", type}}}});
  Json operation{{"summary", route.summary},
                 {"parameters", parameters},
                 {"responses",
                  {{"200", {{"description", "Success"}, {"content", contentOf(route.result)}}},
                   {"default", {{"description", "A refusal"}, {"content", contentOf("Error")}}}}}};
  if (!route.body.empty()) operation["requestBody"] = {{"required", true}, {"content", contentOf(route.body)}};
  if (route.needs == Route::Needs::Nothing) operation["security"] = Json::array();
  if (route.needs == Route::Needs::Operator) operation["description"] = "The read-only token cannot do this.";
  return operation;
}

}  // namespace

HttpResponse showOpenApi(const Exchange& /*exchange*/) {
  Json document = Json::parse(asset("openapi.json"));
  for (const Route& route : routes())
    document["paths"][std::string(route.path)][boost::to_lower_copy(std::string(route.method))] = describeRoute(route);
  return {200, dump(document)};
}

}  // namespace millrace::web
