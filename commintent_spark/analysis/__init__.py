"""What the network looks like: sections V and VI of Chelmis and Prasanna."""
