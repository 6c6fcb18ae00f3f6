#include <any>
#include <future>
#include <regex>
#include <sstream>
#include <string_view>
#include <variant>
#include <vector>
#include "check.h"

int main() {
  std::cmatch match;
  CHECK(std::regex_search("xaab", match, std::regex("(a+)b")) && match[1] == "aa");
  CHECK(std::async(std::launch::async, [] { return 4; }).get() == 4);
  std::stringstream stream;
  std::visit([&](auto&& value) { stream << "is " << value; }, std::variant<int, std::string>("text"));
  CHECK(stream.str() == std::string_view("is text") && std::any_cast<int>(std::any(1)) == 1 && std::vector(3, true).size() == 3);
  return failures;
}
