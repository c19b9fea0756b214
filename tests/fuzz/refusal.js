// The only failure that bad input may cause.

/** What `work` gives, or undefined if it is refused with a ConvletError that does not blame Convlet. */
export async function unlessRefused(work) {
  try {
    return await work();
  } catch (error) {
    if (error.name !== 'ConvletError' || error.code === 'INTERNAL') throw error;
    return undefined;
  }
}
