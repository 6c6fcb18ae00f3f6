//! Merges the ELF objects of host chunks into one relocatable object.
//!
//! Sections of one name are concatenated and symbols of one name become one. Nothing is relocated, and nothing is
//! dropped: of several weak definitions the first gets the symbol.

use anyhow::{Context, Result};
use cumbia_ir::{Base, Global};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::write::{Object, Relocation, SectionId, Symbol, SymbolId, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, LittleEndian, RelocationFlags, SectionFlags, SectionKind};
use object::{SymbolFlags, SymbolKind, SymbolScope, elf};
use rustc_hash::{FxHashMap, FxHashSet};

const ENDIAN: LittleEndian = LittleEndian;
/// Groups and mergeable strings become plain data.
const KEPT_FLAGS: u32 = elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_EXECINSTR | elf::SHF_TLS;

/// `data` are initialized variables to add as they are. The symbols named in `internal` become local.
pub(crate) fn merge<'a>(chunks: &[&'a [u8]], data: &[&'a Global], internal: FxHashSet<&'a [u8]>) -> Result<Vec<u8>> {
    let object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let mut merger = Merger { object, sections: FxHashMap::default(), symbols: FxHashMap::default(), internal };
    // Without this section, linkers make the stack executable.
    merger.section(b".note.GNU-stack", elf::SHT_PROGBITS, 0);
    for chunk in chunks {
        merger.add_chunk(chunk)?;
    }
    for global in data {
        merger.add_data(global)?;
    }
    Ok(merger.object.write()?)
}

struct Merger<'a> {
    object: Object<'a>,
    sections: FxHashMap<&'a [u8], SectionId>,
    symbols: FxHashMap<&'a [u8], SymbolId>,
    internal: FxHashSet<&'a [u8]>,
}

/// Where a symbol is defined, and ELF's description of it.
#[derive(Clone, Copy)]
struct Site {
    place: Option<(SectionId, u64)>,
    size: u64,
    binding: u8,
    ty: u8,
    visibility: u8,
}

impl<'a> Merger<'a> {
    fn add_chunk(&mut self, bytes: &'a [u8]) -> Result<()> {
        let sections = elf::FileHeader64::<LittleEndian>::parse(bytes)?.sections(ENDIAN, bytes)?;
        let mut places = Vec::with_capacity(sections.len());
        for header in sections.iter() {
            let (ty, flags, align) =
                (header.sh_type(ENDIAN), header.sh_flags(ENDIAN) as u32, header.sh_addralign(ENDIAN).max(1));
            if flags & elf::SHF_ALLOC == 0 {
                places.push(None);
                continue;
            }
            let section = self.section(sections.section_name(ENDIAN, header)?, ty, flags & KEPT_FLAGS);
            let offset = match ty {
                elf::SHT_NOBITS => self.object.append_section_bss(section, header.sh_size(ENDIAN), align),
                _ => self.object.append_section_data(section, header.data(ENDIAN, bytes)?, align),
            };
            places.push(Some((section, offset)));
        }

        let table = sections.symbols(ENDIAN, bytes, elf::SHT_SYMTAB)?;
        let mut targets = Vec::with_capacity(table.len());
        for (index, symbol) in table.enumerate() {
            let start = table.symbol_section(ENDIAN, symbol, index)?.and_then(|section| places[section.0]);
            let site = Site {
                place: start.map(|(section, offset)| (section, offset + symbol.st_value(ENDIAN))),
                size: symbol.st_size(ENDIAN),
                binding: symbol.st_bind(),
                ty: symbol.st_type(),
                visibility: symbol.st_visibility(),
            };
            // A chunk's own local symbols are only the labels of literals and tables.
            targets.push(match site.binding {
                elf::STB_LOCAL => site.place.map(|(section, offset)| (self.object.section_symbol(section), offset)),
                _ => Some((self.symbol(table.symbol_name(ENDIAN, symbol)?, site), 0)),
            });
        }

        for header in sections.iter() {
            let Some((relocations, _)) = header.rela(ENDIAN, bytes)? else { continue };
            let Some((section, start)) = places[header.sh_info(ENDIAN) as usize] else { continue };
            for relocation in relocations {
                let target = targets[relocation.r_sym(ENDIAN, false) as usize];
                let (symbol, distance) = target.context("a relocation refers to a section that is not loaded")?;
                let (offset, addend) =
                    (start + relocation.r_offset.get(ENDIAN), relocation.r_addend.get(ENDIAN) + distance as i64);
                let flags = RelocationFlags::Elf { r_type: relocation.r_type(ENDIAN, false) };
                self.object.add_relocation(section, Relocation { offset, symbol, addend, flags })?;
            }
        }
        Ok(())
    }

    fn add_data(&mut self, global: &'a Global) -> Result<()> {
        let data = global.initializer.as_ref().context("embedded data has no contents")?;
        let (usual, flags) = match global.storage.is_read_only {
            true => (&b".rodata"[..], elf::SHF_ALLOC),
            false => (&b".data"[..], elf::SHF_ALLOC | elf::SHF_WRITE),
        };
        let section =
            self.section(global.header.section.map_or(usual, |name| name.as_bytes()), elf::SHT_PROGBITS, flags);
        let start = self.object.append_section_data(section, &data.bytes, global.storage.align);
        self.object.append_section_data(section, &vec![0; global.storage.size as usize - data.bytes.len()], 1);

        let reference =
            Site { place: None, size: 0, binding: elf::STB_GLOBAL, ty: elf::STT_OBJECT, visibility: elf::STV_DEFAULT };
        self.symbol(
            global.header.name.as_bytes(),
            Site { place: Some((section, start)), size: global.storage.size, ..reference },
        );
        for (offset, address) in &data.relocations {
            let Base::Symbol(name) = address.base else { anyhow::bail!("embedded data points to a literal") };
            let (symbol, flags) =
                (self.symbol(name.as_bytes(), reference), RelocationFlags::Elf { r_type: elf::R_X86_64_64 });
            self.object.add_relocation(
                section,
                Relocation { offset: start + offset, symbol, addend: address.offset, flags },
            )?;
        }
        Ok(())
    }

    fn section(&mut self, name: &'a [u8], ty: u32, flags: u32) -> SectionId {
        let kind = if ty == elf::SHT_NOBITS { SectionKind::UninitializedData } else { SectionKind::Elf(ty) };
        let id = *self.sections.entry(name).or_insert_with(|| self.object.add_section(Vec::new(), name.to_vec(), kind));
        // A section that the program names can hold constants in one chunk and variables in another.
        let section = self.object.section_mut(id);
        let earlier = if let SectionFlags::Elf { sh_flags } = section.flags { sh_flags } else { 0 };
        section.flags = SectionFlags::Elf { sh_flags: earlier | u64::from(flags) };
        id
    }

    /// Notes a definition of `name`, or a reference to it.
    fn symbol(&mut self, name: &'a [u8], mut site: Site) -> SymbolId {
        let id = *self.symbols.entry(name).or_insert_with(|| {
            self.object.add_symbol(Symbol {
                name: name.to_vec(),
                value: 0,
                size: 0,
                kind: SymbolKind::Unknown,
                scope: SymbolScope::Dynamic,
                weak: true,
                section: SymbolSection::Undefined,
                flags: SymbolFlags::None,
            })
        });
        let symbol = self.object.symbol_mut(id);
        let is_news = site.place.is_some() || symbol.weak;
        if !symbol.is_undefined() || !is_news {
            return id;
        }
        if let Some((section, offset)) = site.place {
            (symbol.section, symbol.value, symbol.size) = (SymbolSection::Section(section), offset, site.size);
            if self.internal.contains(name) {
                (symbol.scope, site.binding, site.visibility) =
                    (SymbolScope::Compilation, elf::STB_LOCAL, elf::STV_DEFAULT);
            }
        }
        symbol.weak = site.binding == elf::STB_WEAK;
        symbol.flags = SymbolFlags::Elf { st_info: site.binding << 4 | site.ty, st_other: site.visibility };
        id
    }
}
