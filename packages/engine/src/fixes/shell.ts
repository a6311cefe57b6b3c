// Commands are built from names that users chose. Whatever those hold, each stays one word of data.
type Word = string | number;

const PLAIN_WORD = /^[\w@%+=:,./-]+$/;

/** One word for a POSIX shell. */
export function quote(value: Word): string {
  const text = String(value);
  return PLAIN_WORD.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** One string for PowerShell, which also takes typographic quotes for quotes. */
export function quoteForPowerShell(value: Word): string {
  return `'${String(value).replaceAll(/['\u2018-\u201b]/g, '$&$&')}'`;
}

function template(quoteWord: (value: Word) => string) {
  return (parts: TemplateStringsArray, ...values: (Word | readonly Word[])[]): string =>
    String.raw({ raw: parts }, ...values.map((value) => [value].flat().map(quoteWord).join(' ')));
}

/**
 * A command line with every value quoted; a list gives several words. Quoting does not stop a value from reading as
 * an option, so put a name after a keyword or a prefix: `dev ${device}`, `node/${name}`.
 */
export const sh = template(quote);
export const powershell = template(quoteForPowerShell);

/** Commands that write a file of these lines, making its folder. */
export function writeFile(path: string, lines: readonly string[]): string[] {
  return [sh`mkdir -p ${path.slice(0, path.lastIndexOf('/'))}`, sh`printf '%s\\n' ${lines} > ${path}`];
}
