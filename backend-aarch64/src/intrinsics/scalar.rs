//! The scalar integer intrinsics, and those that access processor state.

use super::machine::IntrinsicLowering::{Exclusive, Fixed, ImmediateField, Prefetch};
use super::shape::NOT_OVERLOADED;
use super::{FeatureGroup, IntrinsicEntry};

#[rustfmt::skip]
pub static GROUPS: &[FeatureGroup] = &[
    FeatureGroup("", &[
        IntrinsicEntry("dmb", ":i", NOT_OVERLOADED, ImmediateField(0xd503_30bf, 8)),
        IntrinsicEntry("dsb", ":i", NOT_OVERLOADED, ImmediateField(0xd503_309f, 8)),
        IntrinsicEntry("isb", ":i", NOT_OVERLOADED, ImmediateField(0xd503_30df, 8)),
        IntrinsicEntry("hint", ":j", NOT_OVERLOADED, ImmediateField(0xd503_201f, 5)),
        IntrinsicEntry("break", ":z", NOT_OVERLOADED, ImmediateField(0xd420_0000, 5)),
        IntrinsicEntry("hlt", ":z", NOT_OVERLOADED, ImmediateField(0xd440_0000, 5)),
        IntrinsicEntry("clrex", ":", NOT_OVERLOADED, ImmediateField(0xd503_3f5f, 0)),
        IntrinsicEntry("prefetch", ":p?3??", NOT_OVERLOADED, Prefetch),
        IntrinsicEntry("ldxr", "8:p", NOT_OVERLOADED, Exclusive(&[0x085f_7c00])),
        IntrinsicEntry("ldaxr", "8:p", NOT_OVERLOADED, Exclusive(&[0x085f_fc00])),
        IntrinsicEntry("stxr", "4:8p", NOT_OVERLOADED, Exclusive(&[0x0802_7c20, 0x2a02_03e0])), // stxrb w2, w0, [x1]; mov w0, w2
        IntrinsicEntry("stlxr", "4:8p", NOT_OVERLOADED, Exclusive(&[0x0802_fc20, 0x2a02_03e0])), // stlxrb w2, w0, [x1]; mov w0, w2
        IntrinsicEntry("ldxp", "88:p", NOT_OVERLOADED, Fixed(&[0xc87f_0400])),
        IntrinsicEntry("ldaxp", "88:p", NOT_OVERLOADED, Fixed(&[0xc87f_8400])),
        IntrinsicEntry("stxp", "4:88p", NOT_OVERLOADED, Fixed(&[0xc823_0440, 0x2a03_03e0])), // stxp w3, x0, x1, [x2]; mov w0, w3
        IntrinsicEntry("stlxp", "4:88p", NOT_OVERLOADED, Fixed(&[0xc823_8440, 0x2a03_03e0])), // stlxp w3, x0, x1, [x2]; mov w0, w3
        IntrinsicEntry("sdiv", "4:44", NOT_OVERLOADED, Fixed(&[0x1ac1_0c00])),
        IntrinsicEntry("sdiv", "8:88", NOT_OVERLOADED, Fixed(&[0x9ac1_0c00])),
        IntrinsicEntry("udiv", "4:44", NOT_OVERLOADED, Fixed(&[0x1ac1_0800])),
        IntrinsicEntry("udiv", "8:88", NOT_OVERLOADED, Fixed(&[0x9ac1_0800])),
        IntrinsicEntry("cls", "4:4", NOT_OVERLOADED, Fixed(&[0x5ac0_1400])),
        IntrinsicEntry("cls64", "4:8", NOT_OVERLOADED, Fixed(&[0xdac0_1400])), // cls x0, x0
        IntrinsicEntry("thread.pointer", "p:", NOT_OVERLOADED, Fixed(&[0xd53b_d040])), // mrs x0, tpidr_el0
        IntrinsicEntry("get.fpcr", "8:", NOT_OVERLOADED, Fixed(&[0xd53b_4400])), // mrs x0, fpcr
        IntrinsicEntry("set.fpcr", ":8", NOT_OVERLOADED, Fixed(&[0xd51b_4400])), // msr fpcr, x0
        IntrinsicEntry("get.fpsr", "8:", NOT_OVERLOADED, Fixed(&[0xd53b_4420])), // mrs x0, fpsr
        IntrinsicEntry("set.fpsr", ":8", NOT_OVERLOADED, Fixed(&[0xd51b_4420])), // msr fpsr, x0
        // As in llc, these need no feature, so that a program can test for `rand` at run time.
        IntrinsicEntry("rndr", "81:", NOT_OVERLOADED, Fixed(&[0xd53b_2400, 0x1a9f_17e1])), // mrs x0, rndr; cset w1, eq
        IntrinsicEntry("rndrrs", "81:", NOT_OVERLOADED, Fixed(&[0xd53b_2420, 0x1a9f_17e1])), // mrs x0, rndrrs; cset w1, eq
    ]),
    FeatureGroup("crc", &[
        IntrinsicEntry("crc32b", "4:44", NOT_OVERLOADED, Fixed(&[0x1ac1_4000])),
        IntrinsicEntry("crc32h", "4:44", NOT_OVERLOADED, Fixed(&[0x1ac1_4400])),
        IntrinsicEntry("crc32w", "4:44", NOT_OVERLOADED, Fixed(&[0x1ac1_4800])),
        IntrinsicEntry("crc32x", "4:48", NOT_OVERLOADED, Fixed(&[0x9ac1_4c00])),
        IntrinsicEntry("crc32cb", "4:44", NOT_OVERLOADED, Fixed(&[0x1ac1_5000])),
        IntrinsicEntry("crc32ch", "4:44", NOT_OVERLOADED, Fixed(&[0x1ac1_5400])),
        IntrinsicEntry("crc32cw", "4:44", NOT_OVERLOADED, Fixed(&[0x1ac1_5800])),
        IntrinsicEntry("crc32cx", "4:48", NOT_OVERLOADED, Fixed(&[0x9ac1_5c00])),
    ]),
    FeatureGroup("jsconv", &[
        IntrinsicEntry("fjcvtzs", "4:v", NOT_OVERLOADED, Fixed(&[0x1e7e_0000])),
    ]),
];
