#include "mesh/mesh_import.hpp"

#include "core/error.hpp"
#include "core/stop_signal.hpp"
#include "mesh/cad_unit.hpp"
#include "mesh/file_formats.hpp"
#include "mesh/gmsh_reader.hpp"
#include "mesh/inner_boundaries.hpp"
#include "mesh/joining.hpp"
#include "mesh/mesh_defects.hpp"
#include "mesh/mesh_notices.hpp"

namespace eigenbayes::detail {
namespace {

using Meshed = DrawingMesher::Meshed;

class Importer {
 public:
  Importer(const std::filesystem::path& file, const ImportOptions& options, Log& log)
      : file_(file),
        source_(file.string()),
        kind_(file_format(file).value_or(FileFormat{FileKind::msh}).kind),
        options_(options),
        log_(log) {}

  ImportedMesh import() && {
    BuiltMesh built = kind_ == FileKind::drawing ? from_drawing()
                      : kind_ == FileKind::cad   ? from_cad()
                      : kind_ == FileKind::msh && !is_older_msh(file_)
                          ? from_elements(read_msh(file_, source_))
                          : from_other_mesh();
    label_inner_boundaries(built, inner_boundaries_);
    if (numbers_entities_) {
      built.mesh.regions.remark = built.mesh.boundaries.remark =
          "`eigenbayes check` lists where each lies.";
    }
    return {std::move(built.mesh), numbers_entities_};
  }

 private:
  BuiltMesh from_elements(const RawMesh& raw);
  BuiltMesh from_other_mesh();
  BuiltMesh from_drawing();
  BuiltMesh from_cad();
  BuiltMesh from_geometry(const DrawingMesher& mesher, Meshed meshed);
  std::optional<Meshed> join(const DrawingMesher& mesher, const Meshed& separate,
                             bool only_touch) const;

  void number_entities(RawMesh& raw);
  void warn(const RawMesh& raw, const BuiltMesh& built) const;
  void require_one_solid_within(const RawMesh& raw, const BuiltMesh& built) const;
  std::optional<std::string> find_defect(const BuiltMesh& built,
                                         const std::optional<Contact>& contact) const;
  void choose_inner_boundaries(const BuiltMesh& given, const BuiltMesh& joined);

  const std::filesystem::path& file_;
  std::string source_;
  FileKind kind_;
  const ImportOptions& options_;
  Log& log_;
  bool numbers_entities_ = false;
  std::vector<std::string> inner_boundaries_;
};

BuiltMesh Importer::from_elements(const RawMesh& raw) {
  BuiltMesh built = build_mesh(raw);
  if (const std::optional<std::string> defect = find_defect(built, find_contact(built.mesh)))
    refuse("{}", *defect);
  warn(raw, built);
  choose_inner_boundaries(built, built);
  built.mesh.regions.remark = built.mesh.boundaries.remark = lost_groups_remark(raw);
  return built;
}

BuiltMesh Importer::from_other_mesh() {
  GmshProgram gmsh(file_, source_, options_.is_trusted, "", "");
  RawMesh raw = gmsh.run("", GmshProgram::Job::save).mesh;
  const bool is_hollow = raw.dim() == 2 && !raw.is_flat();
  if (is_hollow)
    raw = gmsh.run("Surface Loop(1) = Surface{:}; Volume(1) = {1};", GmshProgram::Job::mesh).mesh;
  number_entities(raw);
  if (is_hollow && raw.dim() == 3) require_one_solid_within(raw, build_mesh(raw));
  return from_elements(raw);
}

BuiltMesh Importer::from_drawing() {
  GmshProgram gmsh(file_, source_, options_.is_trusted);
  if (std::filesystem::exists(source_ + ".opt"))
    log_.say(fmt::format("{}.opt is not read: options count only inside the drawing.", source_));
  const DrawingMesher mesher(gmsh, options_.meshing);
  Meshed meshed = mesher.mesh({});
  if (const auto& skipped = gmsh.drawing().skipped(); !skipped.empty()) {
    log_.say(
        fmt::format("{}: skipped {}{}: a drawing writes files only with --trust-drawing.",
                    skipped[0].place, skipped[0].command,
                    skipped.size() > 1 ? fmt::format(" and {} more", skipped.size() - 1) : ""));
  }
  return from_geometry(mesher, std::move(meshed));
}

BuiltMesh Importer::from_cad() {
  // OpenCASCADE converts to millimetres, so the file's unit is restored afterwards.
  const std::optional<CadUnit> unit = declared_unit(file_);
  const std::string after =
      fmt::format("Mesh.ScalingFactor = {};", unit ? 1 / unit->millimetres : 1);
  if (unit) log_.say(fmt::format("{}: lengths are in {}, times mesh.scale", source_, unit->name));
  const DrawingMesher::Treatment numbered{"", [this](RawMesh& raw) { number_entities(raw); }};
  try {
    GmshProgram gmsh(file_, source_, options_.is_trusted, "", after);
    const DrawingMesher mesher(gmsh, options_.meshing);
    return from_geometry(mesher, mesher.mesh(numbered));
  } catch (const NotFlat&) {
    // Many programs export a solid to IGES as its loose faces.
    GmshProgram gmsh(file_, source_, options_.is_trusted,
                     "Geometry.OCCSewFaces = 1; Geometry.OCCMakeSolids = 1;", after);
    const DrawingMesher mesher(gmsh, options_.meshing);
    Meshed sewn = mesher.mesh(numbered);
    require_one_solid_within(sewn.raw, sewn.built);
    return from_geometry(mesher, std::move(sewn));
  }
}

BuiltMesh Importer::from_geometry(const DrawingMesher& mesher, Meshed meshed) {
  const std::optional<Contact> contact = find_contact(meshed.built.mesh);
  if (const std::optional<std::string> defect = find_defect(meshed.built, contact)) {
    // Joining would close the cracks too.
    const bool means_cracks = options_.has_cracks || mesher.program().drawing().opens_cracks();
    std::optional<Meshed> joined = means_cracks && contact
                                       ? std::nullopt
                                       : join(mesher, meshed, contact && !contact->is_overlap);
    if (!joined) refuse("{}", *defect);
    if (contact) {
      log_.say(fmt::format("{}: joined the parts that {}, as at {}", source_,
                           contact->is_overlap ? "overlap" : "touch",
                           format_point(contact->at, meshed.raw.dim())));
    }
    choose_inner_boundaries(meshed.built, joined->built);
    warn(meshed.raw, joined->built);
    meshed = std::move(*joined);
  } else {
    choose_inner_boundaries(meshed.built, meshed.built);
    warn(meshed.raw, meshed.built);
  }
  return mesher.with_accurate_geometry(std::move(meshed)).built;
}

std::optional<Meshed> Importer::join(const DrawingMesher& mesher, const Meshed& separate,
                                     bool only_touch) const {
  const double gap = 2 * contact_gap * separate.raw.cells().bounds().diameter();
  std::vector<std::function<DrawingMesher::Treatment()>> ways{
      [&] { return join_by_fragments(mesher.program(), separate.raw, 0); },
      [&] { return join_by_fragments(mesher.program(), separate.raw, gap); }};
  if (only_touch && kind_ == FileKind::drawing) ways.emplace_back(join_duplicates);
  for (const auto& way : ways) {
    std::optional<Meshed> joined;
    try {
      joined = mesher.mesh(way());
    } catch (const GmshError&) {
      continue;
    } catch (const InvalidCell&) {
      continue;
    }
    if (!find_defect(joined->built, find_contact(joined->built.mesh))) return joined;
  }
  return std::nullopt;
}

void Importer::number_entities(RawMesh& raw) {
  if (kind_ == FileKind::msh) return;
  for (ElementList* list : {&raw.cells(), &raw.sides()}) {
    if (list->has_groups()) continue;
    list->regroup([](int entity) { return std::vector{entity}; });
    numbers_entities_ = true;
  }
}

void Importer::warn(const RawMesh& raw, const BuiltMesh& built) const {
  for (const std::string& warning : mesh_warnings(raw, built)) log_.warn(warning);
}

/// Loose surfaces do not say what is solid, so they must be exactly the boundary of what Gmsh
/// filled.
void Importer::require_one_solid_within(const RawMesh& raw, const BuiltMesh& built) const {
  std::optional<Point> place;
  if (const std::optional<Contact> contact = find_contact(built.mesh)) place = contact->at;
  if (!built.loose_sides.empty()) place = built.loose_sides[0].centre;
  if (!place) return;
  refuse(
      "{}: the file has surfaces only, and at {} they are not the boundary of one solid. Export "
      "solids, as STEP or as a mesh of the volume.",
      source_, format_point(*place, raw.dim()));
}

/// The refusal of a mesh that is not in one piece where it should be.
std::optional<std::string> Importer::find_defect(const BuiltMesh& built,
                                                 const std::optional<Contact>& contact) const {
  const int dim = built.mesh.dim();
  const auto remedy = [&](const std::string& more) {
    const std::string line =
        fmt::format("BooleanFragments{{ {}{{:}}; {}Delete; }}{{}}", entity_noun(dim), more);
    return kind_ == FileKind::drawing
               ? fmt::format(
                     "Begin the drawing with SetFactory(\"OpenCASCADE\"); and add {} before its "
                     "physical groups.",
                     line)
               : fmt::format("Join them in a .geo drawing with {}, and mesh that.", line);
  };
  if (contact && contact->is_overlap) {
    return fmt::format("{}: parts of the mesh overlap at {}. {}", source_,
                       format_point(contact->at, dim), remedy(""));
  }
  if (contact && !options_.has_cracks) {
    return fmt::format(
        "{}: cells touch at {} without sharing their nodes, as with hanging nodes or parts meshed "
        "apart, so no heat would cross there. {} If the crack is meant, set mesh.cracks = true.",
        source_, format_point(contact->at, dim), remedy(""));
  }
  for (const NamedBoundary& boundary : options_.boundaries) {
    const std::optional<Point> place = find_places(built, boundary.name).across_cells;
    if (!place) continue;
    return fmt::format("{}: at {}, the boundary \"{}\" does not follow the sides of the cells. {}",
                       source_, format_point(*place, dim), boundary.name,
                       remedy(entity_noun(dim - 1) + "{:}; "));
  }
  return std::nullopt;
}

/// Decides what a condition means on sides between cells. `given` is the mesh before any joining.
void Importer::choose_inner_boundaries(const BuiltMesh& given, const BuiltMesh& joined) {
  for (const auto& [name, is_dirichlet] : options_.boundaries) {
    const GroupPlaces now = find_places(joined, name);
    if (!now.between_cells) continue;
    const GroupPlaces before = find_places(given, name);
    const std::string where = format_point(*now.between_cells, joined.mesh.dim());
    // A face that another part has come to cover in part is a boundary where it is still exposed.
    if (now.is_on_boundary && !before.between_cells && !before.across_cells) {
      if (!is_dirichlet || kind_ == FileKind::cad) continue;
      refuse(
          "{}: \"{}\" includes the place where two parts meet, at {}, so it is open whether u is "
          "fixed there. Add BooleanFragments{{ {}{{:}}; Delete; }}{{}} before the physical groups, "
          "or set mesh.cracks = true to keep the parts apart.",
          source_, name, where, entity_noun(joined.mesh.dim()));
    }
    if (!is_dirichlet) {
      refuse(
          "{}: the boundary \"{}\" has sides inside the domain, as at {}, where only dirichlet "
          "applies. Take them out of the group, for example with CombinedBoundary, or draw a gap "
          "there.",
          source_, name, where);
    }
    inner_boundaries_.push_back(name);
  }
}

}  // namespace

ImportedMesh import_mesh(const std::filesystem::path& file, const ImportOptions& options,
                         Log& log) {
  // Even a command that saves nothing must end Gmsh and remove its scratch files before it stops.
  std::optional<StopSignal> signal;
  if (const auto format = file_format(file); format && format->kind != FileKind::msh)
    signal.emplace();
  ImportedMesh imported = Importer(file, options, log).import();
  if (signal) signal->hand_back();
  return imported;
}

}  // namespace eigenbayes::detail
