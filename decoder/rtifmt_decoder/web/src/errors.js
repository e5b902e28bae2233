/** A failure that a visitor is told about. The message is one sentence. */
export class ViewerError extends Error {}

/** Refuse the file unless `condition` holds. */
export function must(condition, cause) {
  if (!condition) throw new ViewerError(`The file is damaged: ${cause}.`);
}

export function sentence(error) {
  return error instanceof ViewerError ? error.message : `The picture could not be shown (${error.message}).`;
}
