#pragma once

#include <functional>
#include <optional>
#include <span>

#include "proto/master.pb.h"
#include "web/http.h"

namespace millrace::web {

struct Route;

/// One request to the API. Its getters throw for what is missing or malformed.
struct Exchange {
  /// Of the path.
  const std::string& part(std::string_view name) const;
  /// Of the query.
  std::string text(const std::string& name) const;
  std::optional<std::uint64_t> number(const std::string& name) const;
  bool flag(const std::string& name) const;

  const HttpRequest& request;
  const Route& route;
  std::function<pb::Reply(pb::Request)> ask;
};

struct Route {
  enum class Needs { Nothing, Reader, Operator };
  struct Parameter {
    std::string_view name;
    /// As JSON Schema names it.
    std::string_view type;
    std::string_view help;
  };

  std::string_view method;
  /// With `{name}` for a part that varies.
  std::string_view path;
  Needs needs;
  HttpResponse (*answer)(const Exchange&);
  std::string_view summary;
  /// The name of one of the API's schemas, with `[]` for an array of it; or a media type.
  std::string_view result;
  std::vector<Parameter> query{};
  /// The same for the request's body.
  std::string_view body{};
  std::size_t mostBodyBytes = 1024;
  bool isSlow = false;
};

std::span<const Route> routes();
/// Null if there is none.
const Route* findRoute(const HttpRequest& request, bool withAnyMethod = false);

}  // namespace millrace::web
