// Replaces Embind's reader of property and class names. With threads, each use of HEAPU8 first asks whether the memory has
// grown, and the original does that twice for every character.
/* global addToLibrary, HEAPU8 */
addToLibrary({
  $readLatin1String__deps: [],
  $readLatin1String: (address) => {
    const heap = HEAPU8;
    let name = '';
    for (let at = address >>> 0; heap[at]; at++) name += String.fromCharCode(heap[at]);
    return name;
  },
});
