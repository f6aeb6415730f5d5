"""Tables 2–8 of Potyka, Yin and Toni (2022), measured with faithprop's explainers and audit."""
