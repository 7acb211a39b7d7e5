# A Go project needs no settings. This file only keeps this one apart from the module that it lies in.
runner: go
