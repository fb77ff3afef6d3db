"""From a parsed formula and a table to rows of numbers, frozen so that new rows match."""
