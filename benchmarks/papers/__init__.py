"""The tables and figures of Kassani and Kim (2016) and of Lan, Soh and Huang (2010)."""
