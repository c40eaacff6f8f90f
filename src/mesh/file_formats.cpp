#include "mesh/file_formats.hpp"

#include <map>

#include "core/text.hpp"

namespace eigenbayes::detail {

std::optional<FileFormat> file_format(const std::filesystem::path& file) {
  static const auto formats = [] {
    std::map<std::string, FileFormat> all;
    const auto add = [&](FileFormat format, std::initializer_list<const char*> extensions) {
      for (const char* extension : extensions) all.emplace(extension, format);
    };
    add({FileKind::msh},
        {".msh", ".msh1", ".msh2", ".msh22", ".msh3", ".msh4", ".msh40", ".msh41"});
    add({FileKind::drawing}, {".geo", ".geo_unrolled"});
    add({FileKind::cad}, {".step", ".stp", ".iges", ".igs", ".brep", ".brp"});
    add({FileKind::cad, false}, {".xao", ".rle"});
    add({FileKind::other_mesh},
        {".unv", ".vtk", ".mesh", ".bdf", ".nas", ".dat", ".diff", ".p3d", ".med", ".mmed", ".rmed",
         ".stl", ".ply", ".ply2", ".wrl", ".vrml"});
    add({FileKind::other_mesh, false}, {".cgns", ".neu", ".off", ".obj", ".geom", ".iv"});
    add({FileKind::image, false},
        {".png", ".jpg", ".jpeg", ".bmp", ".pnm", ".pbm", ".pgm", ".ppm"});
    return all;
  }();
  const auto found = formats.find(lowercase(file.extension().string()));
  return found == formats.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace eigenbayes::detail
