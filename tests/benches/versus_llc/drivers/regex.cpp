#include <algorithm>
#include <cstdio>
#include <map>
#include <regex>
#include <string>
#include <vector>

#include "text.h"

int main() {
    std::string text(1 << 20, ' ');
    fill_with_text(reinterpret_cast<unsigned char *>(text.data()), text.size());
    const std::regex phrase("[a-z]+ (of|the) [a-z0-9]+");
    std::map<std::string, int> counts;
    for (std::sregex_iterator match(text.begin(), text.end(), phrase), end; match != end; ++match) ++counts[match->str()];
    std::vector<std::pair<std::string, int>> ranked(counts.begin(), counts.end());
    std::stable_sort(ranked.begin(), ranked.end(), [](auto &a, auto &b) { return a.second > b.second; });
    std::printf("%zu %s\n", ranked.size(), ranked.front().first.c_str());
}
