#include <lauxlib.h>
#include <lualib.h>

static const char script[] =
    "local function build_tree(depth) return depth == 0 and {} or {build_tree(depth - 1), build_tree(depth - 1)} end\n"
    "local function count_nodes(node) return node[1] and 1 + count_nodes(node[1]) + count_nodes(node[2]) or 1 end\n"
    "local nodes, sieve, primes, words = 0, {}, 0, {}\n"
    "for _ = 1, 20 do nodes = nodes + count_nodes(build_tree(14)) end\n"
    "for n = 2, 2000000 do\n"
    "  if not sieve[n] then primes = primes + 1; for multiple = n * n, 2000000, n do sieve[multiple] = true end end\n"
    "end\n"
    "for n = 1, 100000 do words[n] = ('%x'):format(n * 2654435761 % 1000003):reverse() end\n"
    "table.sort(words)\n"
    "print(nodes, primes, select(2, table.concat(words, ' '):gsub('%d%a+', '')))\n";

int main(void) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    return luaL_dostring(state, script);
}
