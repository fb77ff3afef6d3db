"""The paper's Gibbs samplers."""
