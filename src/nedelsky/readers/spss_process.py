"""A script that parses an SPSS file, and writes the result to standard output as a pickle.

It runs in a process of its own, because a corrupt file can crash ReadStat and the Python that called it.
"""

import pickle
import sys

import pyreadstat

if __name__ == "__main__":
    try:
        # By default, the codes for omitted and not reached would all become null.
        frame, about = pyreadstat.read_sav(sys.argv[1], user_missing=True, output_format="polars")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        pickle.dump(str(error), sys.stdout.buffer)
    else:
        described = about.variable_value_labels, about.missing_ranges, about.column_names_to_labels
        pickle.dump((frame, *described), sys.stdout.buffer)
