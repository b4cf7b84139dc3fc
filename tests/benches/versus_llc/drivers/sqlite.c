#include <sqlite3.h>
#include <stdio.h>

static const char statements[] =
    "CREATE TABLE item(id INTEGER PRIMARY KEY, kind INTEGER, name TEXT);"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150000)"
    "  INSERT INTO item SELECT i, i * 7919 % 1000, printf('item %x', i * 2654435761 % 1000003) FROM n;"
    "CREATE INDEX by_name ON item(name);"
    "UPDATE item SET kind = kind + 1 WHERE name LIKE '%a%';"
    "SELECT max(total) FROM (SELECT sum(length(name)) AS total FROM item GROUP BY kind);"
    "SELECT count(*) FROM item AS a JOIN item AS b ON b.id = a.kind WHERE a.name < b.name;";

static int print_row(void *unused, int column_count, char **values, char **names) {
    return puts(values[0]) < 0;
}

int main(void) {
    sqlite3 *database;
    return sqlite3_open(":memory:", &database) || sqlite3_exec(database, statements, print_row, 0, 0);
}
