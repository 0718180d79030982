"""Remove what the export added, and nothing that the clinician wrote.

There is no NFKC and no change of case, width or digits: NFKC turns 10⁹/L into 109/L and ①2片 into 12片.
"""
