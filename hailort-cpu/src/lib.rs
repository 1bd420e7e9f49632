//! Real models behind the simulated Hailo-10H.
