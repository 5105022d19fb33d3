import unittest

from wordcount import words


class Words(unittest.TestCase):
    def test_splits_on_white_space(self):
        self.assertEqual(words("one two\nthree"), ["one", "two", "three"])
