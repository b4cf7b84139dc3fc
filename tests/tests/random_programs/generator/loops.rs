//! Generates C programs whose loops exercise the loop passes and alias analysis: overlapping arrays of several types,
//! small structs, reductions, early exits, and every trip count from 0 to beyond two vectors.

use std::ops::Range;

use fastrand::Rng;
use llc_tests::Sandbox;

use super::choose_item;
use crate::csmith::find_c_mismatches;
use crate::differential::get_entry_point_name;

const KERNEL_COUNT: usize = 6;
const ELEMENT_TYPES: [&str; 7] = ["u8", "s8", "u16", "s16", "u32", "s32", "u64"];

/// Each array has room for every index that `generate_index` returns, on both sides of `ORIGIN`.
const PRELUDE: &str = r#"
typedef unsigned char u8; typedef signed char s8; typedef unsigned short u16; typedef short s16;
typedef unsigned u32; typedef int s32; typedef unsigned long u64; typedef float f32;
typedef struct { f32 x, y; } Point;
typedef struct { u32 total; u16 count; u8 last; } Counter;
int printf(const char *, ...);
enum { LENGTH = 640, ORIGIN = 320 };
static struct { u8 u8[LENGTH]; s8 s8[LENGTH]; u16 u16[LENGTH]; s16 s16[LENGTH]; u32 u32[LENGTH]; s32 s32[LENGTH];
                u64 u64[LENGTH]; f32 f32[LENGTH]; Point points[LENGTH]; Counter counter; } memory;
static u32 shared;
static Point mix_points(Point a, Point b) { return (Point){(a.x + b.y) * 0.5f, (a.y - b.x) * 0.5f}; }
static void fill_memory(void) {
  for (u32 i = 0, state = 1; i < LENGTH; i++) {
    state = state * 1664525 + 1013904223;
    memory.u8[i] = state >> 9, memory.s8[i] = state >> 17, memory.u16[i] = state >> 7, memory.s16[i] = state >> 13;
    memory.u32[i] = state, memory.s32[i] = state * state, memory.u64[i] = (u64)state * state;
    memory.f32[i] = state >> 24, memory.points[i] = (Point){state >> 26, state >> 20 & 63};
  }
}
static u64 hash_memory(u64 hash) {
  for (u64 i = 0; i < sizeof memory; i++) hash = (hash ^ ((u8 *)&memory)[i]) * 1099511628211;
  return hash + shared;
}
"#;

pub fn find_mismatches(sandbox: &Sandbox, seeds: Range<u64>) -> Vec<String> {
    let source: String = [PRELUDE.into()].into_iter().chain(seeds.clone().map(generate_program)).collect();
    find_c_mismatches(sandbox, "loops", seeds, &source, &["raw"])
}

fn generate_program(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let (mut kernels, mut calls) = (String::new(), String::new());
    for index in 0..KERNEL_COUNT {
        let name = format!("kernel_{seed}_{index}");
        let first_type = choose_item(rng, &ELEMENT_TYPES);
        let types = [first_type, first_type, choose_item(rng, &ELEMENT_TYPES)]
            .map(|ty| if rng.u32(..4) == 0 { choose_item(rng, &ELEMENT_TYPES) } else { ty });
        let (attribute, accumulator_type) = (
            choose_item(rng, &["", "__attribute__((noinline))"]),
            choose_item(rng, &["u32", "u32", "u8", "u16", "u64", "s32"]),
        );
        kernels += &format!(
            "{attribute} static u64 {name}({} *a, {} *b, {} *c, f32 *f, Point *p, Counter *counter, int n, u32 x) {{\n\
             {accumulator_type} r = x; u32 last = 0, local[4] = {{x, 1, 2, 3}};\n{}\nreturn r + ((u64)(last + local[1] + local[2]) << 20);\n}}\n",
            types[0],
            types[1],
            types[2],
            generate_loop(rng)
        );
        let pointers = types.map(|ty| {
            format!(
                "memory.{ty} + ORIGIN + {}",
                choose_item(rng, &["0", "0", "1", "n % 7 - 3", "n % 19 - 9", "-40", "n / 2 - 17"])
            )
        });
        calls += &format!(
            "  fill_memory();\n  for (int n = 0; n < 70; n++) hash = hash * 31 + {name}({}, memory.f32 + ORIGIN, \
             memory.points + ORIGIN, &memory.counter, n, n * 77777);\n  hash = hash_memory(hash);\n",
            pointers.join(", ")
        );
    }
    format!(
        "{kernels}int {}(void) {{\n  u64 hash = 0;\n{calls}  printf(\"%lx\\n\", hash);\n  return 0;\n}}\n",
        get_entry_point_name(seed)
    )
}

fn generate_loop(rng: &mut Rng) -> String {
    let bound = choose_item(rng, &["n", "n", "n", "n", "3", "4", "16", "33"]);
    let header = match rng.u32(..12) {
        0 => format!("for (int i = {bound}; i >= 0; i--)"),
        1 => format!("for (int i = -2; i <= {bound}; i += {})", rng.u32(1..4)),
        2 => format!("for (u8 i = 230; i != (u8)(230 + {bound}); i++)"),
        3 => format!("for (s8 i = 100; i != (s8)(100 + {bound}); i++)"),
        4 => format!("for (u64 i = {bound}; i-- > 0;)"),
        5 => format!("for (int i = 0; i + 1 < {bound}; i++)"),
        6 => format!("for (int i = 0; (i < {bound}) & (i != x % 90); i++)"),
        _ => {
            format!("for ({} i = {}; i < {bound}; i++)", choose_item(rng, &["int", "int", "u32", "u64"]), rng.u32(..2))
        }
    };
    let has_narrow_counter = header.contains("8 i");
    let mut generator = BodyGenerator { rng, has_narrow_counter };
    let body: String = (0..generator.rng.u32(1..4)).map(|_| generator.generate_statement()).collect();
    if generator.rng.u32(..8) == 0 && !has_narrow_counter {
        let second_body = generator.generate_statement();
        return format!("long i = 0; do {{{body} }} while (++i < n / 2); for (; i < {bound}; i++) {{{second_body} }}");
    }
    let outer_loop = choose_item(rng, &["", "", "", "for (int j = 0; j < 2; j++, x++) "]);
    format!("{outer_loop}{header} {{{body} }}")
}

struct BodyGenerator<'a> {
    rng: &'a mut Rng,
    has_narrow_counter: bool,
}

impl BodyGenerator<'_> {
    fn generate_statement(&mut self) -> String {
        let (value, element) = (self.generate_expression(2), self.generate_element());
        match self.rng.u32(..31) {
            0..=2 => format!(" r = (u64)r {} {value};", choose_item(self.rng, &["+", "-", "^", "|", "&", "*"])),
            3 => format!(" {{ typeof(r) v = {value}; r = v {} r ? v : r; }}", choose_item(self.rng, &["<", ">"])),
            4 => format!(" if ({}) r = (u32)r + {value};", self.generate_condition()),
            5 => format!(
                " if ({}) {{{} }} else {{{} }}",
                self.generate_condition(),
                self.generate_statement(),
                self.generate_statement()
            ),
            6 => format!(" if ({}) break;", choose_item(self.rng, &["i == 21", "i >= x % 50", "x & 4", "a[i] == 7"])),
            7 => format!(" last = {value};"),
            8 => format!(
                " {} += {value};",
                choose_item(self.rng, &["shared", "counter->total", "counter->count", "local[1]", "local[i & 3]"])
            ),
            9 => format!(" f[{}] = (f[{}] + (u8){value}) * 0.5f;", self.generate_index(), self.generate_index()),
            10 => format!(" p[{}] = mix_points(p[{}], p[i]);", self.generate_index(), self.generate_index()),
            11 => format!(" f[i] = f[i] > f[{}] ? 1.5f : f[i] + 1;", self.generate_index()),
            15 => format!(" if ({}) {element} = {value}; else {element} = x;", self.generate_condition()),
            16 => format!(" {element} = {};", self.generate_element()),
            17 => format!(" {element} = {};", choose_item(self.rng, &["0", "-1", "257", "x"])),
            18 => format!(" {{ f32 v = f[{}]; f[i] = v < f[i] ? v : f[i]; }}", self.generate_index()),
            19 if !self.has_narrow_counter => {
                let (array, parity) = (choose_item(self.rng, &["a", "c"]), self.rng.u32(..2));
                format!(" {array}[2 * i + {parity}] = {value}; {array}[2 * i + 1 - {parity}] = {element};")
            }
            20 => format!(" if (a[i] {} a[last & 63]) last = i & 63;", choose_item(self.rng, &["<", ">="])),
            21 => " { u8 v = b[i] & 7; if (v == 1 || v == 7 || v == 2 || v == 5) shared += x; }".into(),
            22 => format!(
                " if ({element} >= 30 {} {element} < 100) {{ last ^= x; }}",
                choose_item(self.rng, &["&&", "&"])
            ),
            12..=14 => format!(" {element} ^= {value};"),
            _ => format!(" {element} = {value};"),
        }
    }

    fn generate_index(&mut self) -> &'static str {
        match self.rng.u32(..24) {
            0 if !self.has_narrow_counter => "2 * i",
            1 => "n - (int)i",
            2 => "x & 7",
            3 => "(int)i + (int)(x & 3)",
            4 => "(int)i - 3",
            5 => "i + 1",
            6 => "i + 8",
            7 => "(u8)(i + 240)",
            8 if !self.has_narrow_counter => "4 * i + 1",
            9 if !self.has_narrow_counter => "(int)i * (n % 7 - 3) + 2",
            10 => "5",
            _ => "i",
        }
    }

    fn generate_element(&mut self) -> String {
        format!("{}[{}]", choose_item(self.rng, &["a", "b", "c"]), self.generate_index())
    }

    fn generate_condition(&mut self) -> String {
        let (cast, predicate) = (
            choose_item(self.rng, &["(s32)", "(u8)", "(s16)", ""]),
            choose_item(self.rng, &["<", ">", "==", "<=", "!="]),
        );
        format!("{cast}{} {predicate} {cast}{}", self.generate_expression(1), self.generate_expression(0))
    }

    /// The expression has an unsigned type of at least 32 bits, so that its operations cannot overflow.
    fn generate_expression(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| self.rng.u32(..5) > 0) else {
            return match self.rng.u32(..10) {
                0 => choose_item(
                    self.rng,
                    &["x", "(u32)i", "shared", "counter->total", "(u32)counter->last", "local[2]"],
                )
                .into(),
                1 | 2 => format!("{}u", choose_item(self.rng, &[1, 3, 127, 128, 255, 256, 40000])),
                _ => format!("({} + 0u)", self.generate_element()),
            };
        };
        let (left, right) = (self.generate_expression(depth), self.generate_expression(depth));
        let narrow_type = choose_item(self.rng, &["u8", "s8", "u16", "s16"]);
        match self.rng.u32(..14) {
            4 => format!("(u32)((({narrow_type}){left} + (u8){right}) / {})", choose_item(self.rng, &[2, 3, 16, 255])),
            5 => format!("(u32)__builtin_abs(({narrow_type}){left} - (u8){right})"),
            6 => format!("(u32)(({narrow_type}){left} * (s8){right} >> {})", self.rng.u32(..20)),
            0 => format!(
                "({left} {} {})",
                choose_item(self.rng, &["<<", ">>"]),
                choose_item(self.rng, &["1", "8", "13", "(x & 15)"])
            ),
            1 => format!("({} ? {left} : {right})", self.generate_condition()),
            2 => format!("({left} < {right} ? {left} : {right})"),
            3 => format!("(u32)(({}){left} >> {})", choose_item(self.rng, &["s32", "s16", "u8"]), self.rng.u32(..9)),
            _ => format!("({left} {} {right})", choose_item(self.rng, &["+", "+", "-", "*", "&", "|", "^"])),
        }
    }
}
