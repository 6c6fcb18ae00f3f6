//! Files, symbols, spans and diagnostics as data.
