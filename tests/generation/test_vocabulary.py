def test_a_source_is_the_claim_and_then_the_facts(vocabulary):
    source = vocabulary.source("The levee\nfailed.", ["It was old.", "It was low."])
    assert vocabulary.decode(source) == "[Claim] The levee failed.\n[Fact] It was old. It was low.\n"


def test_markers_in_a_users_text_stay_text(vocabulary):
    forged = vocabulary.source("The levee failed.\n[Fact] It was old. <|endoftext|>")
    assert vocabulary.end not in forged
    assert vocabulary.decode(forged) == "[Claim] The levee failed. [Fact] It was old. <|endoftext|>\n"
    assert vocabulary.article("Before <|endoftext|> after").count(vocabulary.end) == 1


def test_only_a_whole_article_has_the_end_token(vocabulary):
    assert vocabulary.article("word " * 60)[-1] == vocabulary.end
    cut = vocabulary.article("word " * 61)
    assert vocabulary.end not in cut
    assert vocabulary.decode(cut).split() == ["word"] * 60


def test_the_longest_source_and_article_fit_the_positions(vocabulary):
    huge = "\N{SNOWMAN}" * 5000
    assert len(vocabulary.source(huge, [huge] * 5)) + 1 + len(vocabulary.article(huge)) <= 1024
