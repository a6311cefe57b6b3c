/** A mistake in one field of a form. `path` is its name, or its place in a request, such as `body.filter.labels`. */
export class FieldError extends Error {
  readonly path: string;

  constructor(path: string, message: string) {
    super(message);
    this.path = path;
  }
}

export const LEFT_BLANK = 'Fill this in.';

/** The API words its refusals for programmers. */
const PLAINER: [RegExp, string][] = [
  [/^Invalid input: expected \w+, received undefined$/, LEFT_BLANK],
  [/^Too big: expected string to have <=(\d+) characters$/, 'Use at most $1 characters.'],
  [/^Too small: expected string to have >=1 characters?$/, LEFT_BLANK],
  [/^Invalid (?:input|option|string)\b.*/s, 'This is not a value that podpath takes.'],
  [/^Expected (.*?)\.?$/s, 'Use $1.'],
  [/^(must .*?)\.?$/s, 'This $1.'],
];

export function inPlainWords(message: string): string {
  const found = PLAINER.find(([pattern]) => pattern.test(message));
  return found ? message.replace(...found) : message;
}

/** Which of a form's fields the path means. `clusterLabels` is the field `labels`, and so is `filter.labels.env`. */
export function fieldAt(path: string, names: string[]): string | undefined {
  const steps = path.toLowerCase().split('.');
  return steps.flatMap((step) => names.filter((name) => step.endsWith(name.toLowerCase())))[0];
}
