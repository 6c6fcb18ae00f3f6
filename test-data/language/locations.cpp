// -std=c++20
#include <source_location>
#include <string_view>
#include "check.h"

using std::source_location;

source_location caller(source_location where = source_location::current()) { return where; }
const char* name(const char* function = __builtin_FUNCTION()) { return function; }
constexpr source_location at_top = source_location::current();
static_assert(at_top.line() == __LINE__ - 1);
#define HERE __builtin_LINE()

int main() {
  CHECK(caller().line() == __LINE__ && HERE == __LINE__);
  CHECK(std::string_view(caller().function_name()) == "int main()" && std::string_view(name()) == "main");
  CHECK(std::string_view(at_top.file_name()) == __FILE__ && !*at_top.function_name());
  return failures;
}
