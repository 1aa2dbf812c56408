//! Tests of reading, importing and fetching data.

mod store;
