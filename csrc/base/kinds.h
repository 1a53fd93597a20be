/* Arguments for a list of kinds, such as EACH_BSDF, that generate its enum and its length. */
#pragma once

#define ENUMERATOR(kind, ...) kind,
#define PLUS_ONE(...) +1 // NOLINT(bugprone-macro-parentheses)
