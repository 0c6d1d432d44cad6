//! The work of `check --fix`: tries fixes in memory, and keeps those that mend their finding.
