// Preloaded into Node. ESLint's cache misses a change in an imported file, and no variable turns it off.
if (/(?:^|\/)eslint(?:\.js)?$/.test(process.argv[1] || "")) {
  const words = process.argv.slice(2);
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  const options = words.slice(0, end).filter((word) => word !== "--cache" && word !== "--cache=true");
  if (options.length < end) {
    // Without --cache, ESLint deletes the cache file. Name one that does not exist, so that the user's stays.
    const unused = require("path").join(require("os").tmpdir(), `eslint-${require("crypto").randomUUID()}`);
    process.argv.splice(2, words.length, ...options, "--cache-location", unused, ...words.slice(end));
  }
}
