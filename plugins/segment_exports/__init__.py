"""Trees, bins and scorecards as SPSS syntax, PMML and workbooks of formulas."""
