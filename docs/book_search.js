// Give each of Sphinx's search hits its part (such as a paper), its section and a snippet.
// `book_search.py` writes BOOK_PAGES; Sphinx defines Search, splitQuery, stopwords and Stemmer.
document.addEventListener("DOMContentLoaded", () => {
  const SNIPPET_LENGTH = 240;
  const query = new URLSearchParams(location.search).get("q") ?? "";
  const words = splitQuery(query.toLowerCase());
  if (words.length === 0) return;

  // The query with the British "-ise" and the American "-ize", as in "self-organising".
  const spellings = ["s", "z"].map((letter) =>
    query.replace(/(?<=[a-z]{3}i)[sz](?=e|ing|ation)/gi, letter),
  );
  const queries = [...new Set([query, ...spellings])];
  const wordLists = queries.map((text) => splitQuery(text.toLowerCase()));

  // The stemmer turns a final "y" into "i"; remove it, so that the stem is a prefix of the word.
  const stemmer = new Stemmer();
  const stems = [...new Set(wordLists.flat())]
    .filter((word) => !stopwords.has(word) && !/^\d+$/.test(word))
    .map((word) => stemmer.stemWord(word).replace(/(?<=..)i$/, ""));
  // The words hold only letters, digits and underscores, so they need no escaping.
  const phrase = `(?:${wordLists.map((list) => list.join("\\W+")).join("|")})(?!\\d)`;
  // Sphinx splits the name of an option or a setting, such as "--fs", into separate words.
  const isName = /^(--[\w-]+|\w+([._]\w+)+)$/.test(query.trim());
  const literal = isName ? `${query.trim().replaceAll(".", "\\.")}(?![\\w-])` : phrase;
  const sources = [...new Set([literal, phrase, ...stems])];
  const patterns = sources.map((source) => new RegExp(source, "i"));
  const anyPattern = new RegExp(`(${sources.join("|")})`, "i");

  const listPassages = (name) => BOOK_PAGES[`${name}.html`].sections.flatMap((s) => s.passages);
  const listTitles = (name) => BOOK_PAGES[`${name}.html`].sections.map(({ title }) => title);
  const listTexts = (name) => [...listTitles(name), ...listPassages(name)];
  const containsQuery = (text) => patterns[0].test(text);

  // Sphinx ignores numbers, so "Table 5" would find every page that has the word "table".
  // A page with such a heading is already a hit, through its index entry.
  // Sphinx also indexes collapsed code, which has no passages.
  const isTextHit = /^(table|figure) \d+$/.test(words.join(" "))
    ? ([name]) => listPassages(name).some(containsQuery) && !listTitles(name).some(containsQuery)
    : ([name]) => listTexts(name).some((text) => anyPattern.test(text));
  const { performTermsSearch, _performSearch } = Search;
  Search.performTermsSearch = (...terms) => performTermsSearch(...terms).filter(isTextHit);

  // A hit is [page, title, anchor, description, score, ...], and the last is displayed first.
  Search._performSearch = () => {
    const hits = queries
      .flatMap((text) => _performSearch(...Search._parseQuery(text)))
      .filter(([name, , anchor], index, all) =>
        all.slice(0, index).every((hit) => hit[0] !== name || hit[2] !== anchor),
      );
    const hasLiteral = ([name]) => isName && listTexts(name).some(containsQuery);
    return hits.sort((a, b) => hasLiteral(a) - hasLiteral(b) || a[4] - b[4]);
  };

  function findBestPassage(sections) {
    let best = { section: sections[0], passage: "", score: -1 };
    for (const section of sections) {
      for (const passage of section.passages) {
        const score = patterns.filter((pattern) => pattern.test(passage)).length;
        if (score > best.score) best = { section, passage, score };
      }
    }
    return best;
  }

  function createSnippet(passage) {
    const matchIndex = passage.search(patterns.find((pattern) => pattern.test(passage)));
    const start = passage.lastIndexOf(" ", matchIndex - SNIPPET_LENGTH / 2) + 1;
    const end = passage.indexOf(" ", start + SNIPPET_LENGTH);
    const text =
      (start > 0 ? "… " : "") + (end < 0 ? passage.slice(start) : `${passage.slice(start, end)} …`);
    const snippet = Object.assign(document.createElement("p"), { className: "context" });
    // Splitting on a capturing group puts the matches at the odd indices.
    text.split(anyPattern).forEach((textContent, index) => {
      snippet.append(
        index % 2 ? Object.assign(document.createElement("mark"), { textContent }) : textContent,
      );
    });
    return snippet;
  }

  function annotateHit(hit) {
    const link = hit.querySelector("a");
    const [path, anchor] = link.getAttribute("href").split("#");
    const { part, sections } = BOOK_PAGES[path];
    const target = sections.find(({ anchors }) => anchors.includes(anchor));
    const best = findBestPassage(target?.passages.length ? [target] : sections);
    const section = target ?? (best.score > 0 ? best.section : sections[0]);
    if (!anchor && section !== sections[0]) link.href = `${path}#${section.anchors[0]}`;
    const breadcrumbs = new Set([part, sections[0].title, section.title].filter(Boolean));
    link.textContent = [...breadcrumbs].join(" › ");
    hit.replaceChildren(link, createSnippet(best.passage));
  }

  const results = document.getElementById("search-results");
  const annotateNewHits = () =>
    results.querySelectorAll("ul.search > li:not(:has(.context))").forEach(annotateHit);
  new MutationObserver(annotateNewHits).observe(results, { childList: true, subtree: true });
  annotateNewHits();
});
