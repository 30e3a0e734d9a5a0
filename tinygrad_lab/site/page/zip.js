// A zip archive of text files, stored as they are.

const REMAINDERS = Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit++) byte = byte & 1 ? 0xedb88320 ^ (byte >>> 1) : byte >>> 1;
  return byte;
});
const crc32 = (bytes) => ~bytes.reduce((crc, byte) => REMAINDERS[(crc ^ byte) & 255] ^ (crc >>> 8), -1);
const short = (n) => [n & 255, (n >>> 8) & 255];
const long = (n) => [...short(n), ...short(n >>> 16)];

// `files` is a list of [path, text].
export function zip(files, now = new Date()) {
  const time = (now.getHours() << 11) | (now.getMinutes() << 5) | (now.getSeconds() >> 1);
  const day = ((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate();
  const [VERSION, NAMES_ARE_UTF8, STORED] = [20, 0x800, 0];
  const [body, index] = [[], []];
  let offset = 0;
  for (const file of files) {
    const [name, data] = file.map((text) => new TextEncoder().encode(text));
    const facts = [
      ...[VERSION, NAMES_ARE_UTF8, STORED, time, day].flatMap(short),
      ...[crc32(data), data.length, data.length].flatMap(long),
      ...[name.length, 0].flatMap(short),
    ];
    const header = [...long(0x04034b50), ...facts, ...name];
    body.push(new Uint8Array(header), data);
    index.push(...long(0x02014b50), ...short(VERSION), ...facts, ...Array(10).fill(0), ...long(offset), ...name);
    offset += header.length + data.length;
  }
  const counts = [0, 0, files.length, files.length].flatMap(short);
  const end = [...long(0x06054b50), ...counts, ...long(index.length), ...long(offset), ...short(0)];
  return new Blob([...body, new Uint8Array(index), new Uint8Array(end)], { type: "application/zip" });
}
