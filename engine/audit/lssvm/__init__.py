"""The GS-LSSVM evaluator of Ye, Sun and Huang (2019), and the peers it is compared with."""
