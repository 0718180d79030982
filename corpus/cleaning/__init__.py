"""Clean notes: remove what the export added, and nothing that the clinician wrote.

Case, width and digits are never changed. There is no NFKC normalisation, because it turns 10⁹/L into 109/L and
①2片 into 12片.
"""
