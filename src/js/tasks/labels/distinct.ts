// Labels must differ, and the lists that come with models often repeat a name, such as "N/A".

/** A repeated name gets its index. */
export function distinctNames(names: readonly string[]): string[] {
  const seen = new Set<string>();
  return names.map((name, index) => {
    const distinct = seen.has(name) ? `${name} (${index})` : name;
    seen.add(distinct);
    return distinct;
  });
}
